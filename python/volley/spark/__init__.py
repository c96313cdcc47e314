"""What runs on any Spark session, embedded or real."""
