"""The two servers, both thin shells: the review page and the HTTP API."""
