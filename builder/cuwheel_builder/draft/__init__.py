"""Find the source that an argument names, and a recipe for it: the shipped one, or a drafted one."""
