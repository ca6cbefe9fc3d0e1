"""Starts the command. Python's own status for a failed import would be that of a found bug."""

import sys

_BAD_INPUT = 2


def main() -> int:
    try:
        from . import cli

        return cli.main()
    except (ImportError, MemoryError, OSError) as error:
        print(f"tiebreak: cannot run: {str(error) or 'no memory is left'}", file=sys.stderr)
        return _BAD_INPUT


if __name__ == "__main__":
    sys.exit(main())
