"""The `spanwise` program."""

from __future__ import annotations

import sys

from spanwise.cli.process import fail, guarded


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    with guarded(hides_text=not {"--mask", "--no-text", "pii", "--pii"}.isdisjoint(arguments)):
        # Imported here, so that a broken installation does not look like a failed check.
        import click

        from spanwise.cli.commands import program
        from spanwise.core.exceptions import InputError
        from spanwise.core.text import printable

        try:
            # Click's own `main` would turn an interrupt or a closed pipe into status 1.
            with program.make_context("spanwise", list(arguments)) as context:
                program.invoke(context)
        except click.exceptions.Exit as stop:
            sys.exit(stop.exit_code)
        except click.ClickException as error:
            error.show()
            fail("")
        except (InputError, OSError) as error:
            message = printable(str(error))
            if _asks_for_json(arguments):
                import json

                readings = getattr(error, "readings", [])
                print(json.dumps({"error": {"message": message, "readings": readings}}))
            fail(message)
    sys.exit(0)


def _asks_for_json(arguments: list[str]) -> bool:
    typed = f" {' '.join(arguments).lower().replace('=', ' ')} "
    return " --output-format json " in typed or (
        " --json " in typed and " --output-format " not in typed
    )
