"""The tools with which the model reads files, computes on their tables, and hands files back."""

from typing import Annotated, Literal

from pydantic import Field

from mercury_bot.plugins import N_, Plugin, ToolContext, tool

FileNames = Annotated[list[str] | None, Field(description="Only if two files have a table of one name")]


@tool(label=N_("Reading a file"), read_only=True, detail="name")
async def read_attachment(
    context: ToolContext,
    name: str,
    query: Annotated[str | None, Field(description="Words to search for")] = None,
    offset: Annotated[int, Field(ge=0, description="Characters to skip")] = 0,
) -> str:
    """Search or read a file of this conversation or chat."""
    return await context.files.read(name, offset, query or "")


@tool(label=N_("Calculating"), read_only=True, detail="sql")
async def query_table(context: ToolContext, sql: str, files: FileNames = None) -> str:
    """Run one DuckDB SELECT over the attached spreadsheets and CSV files, or over none for arithmetic. Use it
    for every sum, count or average."""
    return await context.files.query(sql, files or ())


@tool(label=N_("Drawing a chart"), read_only=True, detail="title")
async def make_chart(
    context: ToolContext,
    sql: Annotated[str, Field(description="Selects the labels, then a column of numbers for each series")],
    kind: Literal["bar", "line", "pie"] = "bar",
    title: str = "",
    files: FileNames = None,
) -> str:
    """Show the person a chart of a query's result."""
    return await context.files.chart(sql, kind, title, files or ())


@tool(label=N_("Writing a file"), read_only=True, detail="name")
async def send_file(
    context: ToolContext,
    name: Annotated[str, Field(description="Ends in .md, .txt, .csv or .xlsx")],
    content: Annotated[str, Field(description="The text. For .xlsx too, write CSV")] = "",
    sql: Annotated[str, Field(description="A query whose rows to send, instead of content")] = "",
) -> str:
    """Give the person a file, when they ask for one."""
    return await context.files.send(name, content, sql)


FILES = Plugin("files", [read_attachment, query_table, make_chart, send_file])
