"""`pulse_kinds`: questions about several images, of each kind that measured focus plans for."""
