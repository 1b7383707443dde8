"""Reading image, audio and video files with Pillow and PyAV."""
