"""Plan the CI jobs that build what is not published yet."""
