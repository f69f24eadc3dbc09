"""Having the model follow a save or an export."""
