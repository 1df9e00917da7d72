"""The Docker back end. Importing its modules imports the docker SDK."""
