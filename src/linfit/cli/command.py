"""The base of all commands: help grouped into sections, and an error for a repeated option."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class GroupedOption(click.Option):
    def __init__(self, *names: Any, section: str = "Options", **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.section = section


# The options that -h shows, where a command has them.
_COMMON_OPTIONS = frozenset(
    "-x -y --by --pool --where --x-range --log --weights --sigma --per --method --errors "
    "--season --split --steepest --derive --explain --json --print --require "
    "--at --from-y --from-y-file --sample --output --residuals --qq".split()
)


def _show_short_help(context: click.Context, _: click.Parameter, is_requested: bool) -> None:
    if is_requested and not context.resilient_parsing:
        context.meta["is_short_help"] = True
        click.echo(context.get_help())
        context.exit()


class GroupedCommand(click.Command):
    def __init__(self, *arguments: Any, fields: Sequence[str] = (), **settings: Any) -> None:
        """`fields` are the names that --print accepts."""
        super().__init__(*arguments, **settings)
        self.fields = fields
        short_help = click.Option(
            ["-h"],
            is_flag=True,
            is_eager=True,
            expose_value=False,
            callback=_show_short_help,
            help="Show only the options that most people need.",
        )
        self.params.append(short_help)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [option for option in self.get_params(ctx) if isinstance(option, click.Option)]
        is_short = ctx.meta.get("is_short_help") and len(options) > len(_COMMON_OPTIONS)
        sections: dict[str, list[tuple[str, str]]] = {}
        for option in options:
            if (entry := option.get_help_record(ctx)) and not (
                is_short and _COMMON_OPTIONS.isdisjoint(option.opts)
            ):
                sections.setdefault(
                    "Options" if is_short else getattr(option, "section", "Help"), []
                ).append(entry)
        for section, entries in sections.items():
            with formatter.section(section):
                formatter.write_dl(entries)
        if is_short:
            formatter.write_paragraph()
            formatter.write_text("--help shows every option.")
        elif self.fields:
            with formatter.section("Fields, for --print and --require"):
                formatter.write_text(" ".join(self.fields))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Reject a repeated option, of which Click would silently keep the last value."""
        for parameter, count in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if count > 1 and not (
                parameter.multiple or parameter.is_eager or ctx.resilient_parsing
            ):
                raise click.UsageError(f"{parameter.opts[-1]} was given twice. Give it once.", ctx)
        return super().parse_args(ctx, args)


def build_callback(convert: Callable[[Any], Any]) -> Callable[[Any, Any, Any], Any]:
    """Return a Click callback that applies `convert` and reports a ValueError as misuse."""

    def callback(context: Any, parameter: Any, value: Any) -> Any:
        try:
            if isinstance(value, tuple):
                return tuple(map(convert, value))
            return None if value is None else convert(value)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return callback


def create_option_group(section: str) -> Callable[..., Decorator]:
    """Return a `click.option` whose options appear under the heading `section` in --help."""
    return lambda *names, **settings: click.option(
        *names, cls=GroupedOption, section=section, **settings
    )


def combine_decorators(*decorators: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply
