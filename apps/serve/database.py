"""Sets the database up before any worker starts, since several at once would collide, and upgrades its threads."""
# pyright: basic, reportMissingImports=false

from collections import defaultdict

from aegra_api.core.database import db_manager
from aegra_api.core.migrations import run_migrations_async
from aegra_api.services.langgraph_service import get_langgraph_service
from langchain_core.runnables import RunnableConfig
from psycopg import AsyncConnection
from psycopg.types.json import Jsonb

from counterpoint.apps.server.decisions import merged, write_decisions
from counterpoint.graph import Record, build_graph


async def set_up() -> None:
    await run_migrations_async()
    await db_manager.initialize()
    try:
        await get_langgraph_service().initialize()
        async with db_manager.lg_pool.connection() as connection, connection.transaction():
            if await (await connection.execute("SELECT 1 FROM thread WHERE metadata_json ? 'fingerprint'")).fetchone():
                await _gather_decisions(connection)
    finally:
        await db_manager.close()


async def _gather_decisions(connection: AsyncConnection) -> None:
    """Version 0.1 made a thread for each debate. A proposal's newest now becomes its own, with all its decisions.

    No thread is removed. The labels change in the caller's transaction, so an upgrade that is cut short is repeated.
    """
    graph, decisions, newest = build_graph(checkpointer=db_manager.get_checkpointer()), defaultdict(list), {}
    for row in await (await connection.execute("SELECT * FROM thread ORDER BY created_at")).fetchall():
        config, labels = RunnableConfig(configurable={"thread_id": row["thread_id"]}), row["metadata_json"]
        values, label = (await graph.aget_state(config)).values, labels.pop("proposal", None)
        is_from_command_line = labels.pop("fingerprint", None)
        if values.get("decision"):  # an unfinished debate cannot hold decisions, so its thread stays apart
            record = Record.model_validate(values)
            if label and labels.get("debate") == record.id and label != record.subject.proposal_id:
                # Only the label knew of the columns that were kept back from the models.
                record.subject.provenance = record.subject.provenance.model_copy(update={"whole_text_id": label})
            key = (row["user_id"], record.subject.proposal_id)
            made_here = [one.model_copy(update={"saw": one.saw or record.answer}) for one in record.human_decisions]
            decisions[key] = merged(made_here, decisions[key])
            if is_from_command_line:
                labels["proposal"], newest[key] = record.subject.proposal_id, (config, record)
        if is_from_command_line:
            changed = (Jsonb(labels | {values.get("id") or labels["debate"]: "debate"}), row["thread_id"])
            await connection.execute("UPDATE thread SET metadata_json = %s WHERE thread_id = %s", changed)
    for key, (config, record) in newest.items():
        if decisions[key]:
            await write_decisions(graph, config, record, decisions[key])
