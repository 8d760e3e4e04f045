"""The HTTP driver: message encoding, connections and pacing."""
