"""The places that offer wheels. Each yields Candidates."""
