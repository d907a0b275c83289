"""Tables, bundled sets, simulation, splits and preparation."""
