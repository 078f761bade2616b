"""ForecastCompass: factors and principles for each subcategory, in versions."""
