"""Motion trajectories, line orders, scenarios and paired cases."""
