"""ORP messages, a server and the built-in recommenders. Imports are few, since their memory is measured."""
