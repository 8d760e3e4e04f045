"""Serve a recommender, and import only the modules that it needs."""

import argparse
import json
import os
import sys
from pathlib import Path

from recommenders import config
from recommenders.agent import Agent
from recommenders.errors import InputError
from recommenders.server import create_handler, serve
from recommenders.sources import load_class

parser = argparse.ArgumentParser(prog="python -m recommenders", description=__doc__)
parser.add_argument("config", help='JSON, such as {"algorithm": "most_popular"}')
parser.add_argument("--source", type=Path, help="A file with the class, whose parameters `config` then gives")
parser.add_argument("--class-name", default="")
parser.add_argument("--port", type=int, required=True)
parser.add_argument("--host", default="127.0.0.1")
arguments = parser.parse_args()
try:
    if arguments.source:
        agent = Agent(json.loads(arguments.config), load_class(arguments.source, arguments.class_name))
    else:
        agent = Agent(config.loads(os.fsencode(arguments.config)))
    serve(create_handler(agent, is_hosted=True), arguments.host, arguments.port)
except InputError as error:
    sys.exit(f"Error: {error}")
