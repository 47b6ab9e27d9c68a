"""Put built wheels into a Hugging Face dataset, and pin them there."""
