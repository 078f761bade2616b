"""Outcomes keep what they replaced, and say when they were recorded and whether they are complete."""

import orjson
import sqlalchemy as sql
import zstandard
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "corrections",
        sql.Column("question_key", sql.String, primary_key=True),
        sql.Column("revision", sql.Integer, primary_key=True),
        sql.Column("replaced_at", sql.DateTime, nullable=False),
        sql.Column("resolution", sql.LargeBinary, nullable=False),
    )
    op.add_column("resolutions", sql.Column("recorded_at", sql.DateTime))
    op.add_column("resolutions", sql.Column("settled", sql.Boolean, nullable=False, server_default=sql.true()))
    connection, partial = op.get_bind(), []
    for key, *packed in connection.execute(sql.text("SELECT question_key, question, resolution FROM resolutions")):
        question, resolution = (orjson.loads(zstandard.decompress(one)) for one in packed)
        if not resolution["void"] and len(resolution["results"]) < len(question["outcomes"]):
            partial.append({"key": key})
    if partial:
        connection.execute(sql.text("UPDATE resolutions SET settled = FALSE WHERE question_key = :key"), partial)
