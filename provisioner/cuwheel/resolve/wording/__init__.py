"""The English of the resolver. Nothing here searches, downloads or decides."""
