"""The two research engines: a bundler of sources and claims, and a data analyst."""
