"""The first tables."""

import sqlalchemy as sql
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "forecasts",
        sql.Column("key", sql.String, primary_key=True),
        sql.Column("run", sql.String, nullable=False, index=True),
        sql.Column("arm", sql.String, nullable=False),
        sql.Column("question_key", sql.String, nullable=False, index=True),
        sql.Column("question_id", sql.String, nullable=False, index=True),
        sql.Column("as_of", sql.DateTime, nullable=False),
        sql.Column("made_at", sql.DateTime, nullable=False),
        sql.Column("setup", sql.String),
        sql.Column("question", sql.LargeBinary, nullable=False),
        sql.Column("forecast", sql.LargeBinary),
        sql.Column("error", sql.LargeBinary),
        sql.Column("pool", sql.String),
    )
    op.create_table(
        "pools",
        sql.Column("key", sql.String, primary_key=True),
        sql.Column("documents", sql.LargeBinary, nullable=False),
    )
    op.create_table(
        "resolutions",
        sql.Column("question_key", sql.String, primary_key=True),
        sql.Column("question_id", sql.String, nullable=False, index=True),
        sql.Column("revision", sql.Integer, nullable=False, index=True),
        sql.Column("first_known", sql.DateTime),
        sql.Column("question", sql.LargeBinary, nullable=False),
        sql.Column("resolution", sql.LargeBinary, nullable=False),
    )
    op.create_table(
        "calls",
        sql.Column("key", sql.String, primary_key=True),
        sql.Column("arm", sql.String, nullable=False),
        sql.Column("made_at", sql.DateTime, nullable=False),
        sql.Column("purpose", sql.String, nullable=False),
        sql.Column("model", sql.String, nullable=False),
        sql.Column("calls", sql.Integer, nullable=False),
        sql.Column("input_tokens", sql.Integer, nullable=False),
        sql.Column("output_tokens", sql.Integer, nullable=False),
        sql.Column("cost_usd", sql.Float),
        sql.Column("body", sql.LargeBinary, nullable=False),
    )
    op.create_table(
        "notes",
        sql.Column("kind", sql.String, primary_key=True),
        sql.Column("arm", sql.String, primary_key=True),
        sql.Column("key", sql.String, primary_key=True),
        sql.Column("body", sql.LargeBinary, nullable=False),
    )
