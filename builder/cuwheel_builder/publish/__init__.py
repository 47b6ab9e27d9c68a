"""Put finished wheels on the Hub, with a card and an index."""
