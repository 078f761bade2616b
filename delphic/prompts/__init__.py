"""Prompt templates with strict variables, and the models of the replies."""

from delphic.prompts.rendering import Prompts

__all__ = ["Prompts"]
