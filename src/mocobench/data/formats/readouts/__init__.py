"""From a scanner's stream of readouts, as ISMRMRD and twix hold it, to slices of k-space."""
