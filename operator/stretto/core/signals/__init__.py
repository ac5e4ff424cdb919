"""What Prometheus tells of a pool: checked, forecast, and handed to plans and bills."""
