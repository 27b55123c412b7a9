"""`streamcalls serve`: a reverse proxy over `arelay`. Only that command imports these modules, which need aiohttp."""
