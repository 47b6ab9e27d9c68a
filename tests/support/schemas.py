def schema_of(struct):
    """The whole JSON Schema of a format."""
    definitions = {}
    return struct.json_schema(definitions) | {"$defs": definitions}
