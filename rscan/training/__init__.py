"""Training. Call `rscan.runtime.start_paddle` before importing the modules that use Paddle."""
