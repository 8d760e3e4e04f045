"""From a driver's records and the log to the request table, and from that to metrics."""
