"""An Observation and a map to ranked poses."""
