"""`python -m adahmm`."""

from adahmm.cli import main

if __name__ == "__main__":
    main(prog_name="adahmm")
