"""Prompt templates with strict variables, and the schemas of the replies."""

from delphic.prompts.rendering import render

__all__ = ["render"]
