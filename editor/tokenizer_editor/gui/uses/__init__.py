"""The places that name the selected token."""
