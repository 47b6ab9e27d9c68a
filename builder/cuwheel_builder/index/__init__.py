"""Write a static site: package indexes for pip and uv, and a page that picks a wheel."""
