"""The APIs that torch, CUDA and gcc have removed, and the headers that restore them for old sources."""
