"""The web app: plain ES modules and CSS, served as they are."""
