"""The kinds of memory that the setting `memory` can name. To add one, write its module and give it a line here."""

# Each is imported only when it is used.
MEMORIES = {
    "foco": "delphic.memory.foco.memory:Foco",
    "reflexion": "delphic.memory.reflexion:Reflexion",
    "episodic": "delphic.memory.episodic:Episodic",
    "mem0": "delphic.memory.rivals.mem0:Mem0",
    "a-mem": "delphic.memory.rivals.amem:AMem",
    "graphiti": "delphic.memory.rivals.graphiti:Graphiti",
}
NO_MEMORY = "none"
