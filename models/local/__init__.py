"""A model that runs on this machine, through llama.cpp."""
