"""`python -m hf_pulse`, which is how torchrun and accelerate start the command."""

import sys

from hf_pulse_command import main

sys.exit(main())
