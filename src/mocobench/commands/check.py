"""`mocobench check NAME`: run the contract."""

from mocobench.config import load_settings
from mocobench.errors import UserError
from mocobench.plugins.contract import check_method
from mocobench.plugins.discovery import find_method


def main(names: list[str]) -> None:
    small = load_settings({"preset": "smoke"}).parameters
    broken = []
    for name in names:
        print(name)
        for outcome in check_method(find_method(name), small.get(name, {})):
            print(f"  {outcome.status:8}{outcome.title}{outcome.advice and f': {outcome.advice}'}")
            if outcome.status == "FAILED":
                broken.append(name)
    if broken:
        raise UserError(f"Mend the failures above in: {', '.join(dict.fromkeys(broken))}.")
