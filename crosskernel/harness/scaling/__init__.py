"""Problems that are streamed through one device, or spread over several."""
