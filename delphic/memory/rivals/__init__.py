"""The memories that ForecastCompass is compared with, each with a store of its own."""
