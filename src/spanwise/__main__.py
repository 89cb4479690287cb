"""The entry point of `spanwise` and `python -m spanwise`."""

import gc


def main() -> None:
    # A run makes few reference cycles, and looking for them is a tenth of a short one.
    gc.set_threshold(100_000)
    from spanwise.cli import app

    try:
        app.main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
