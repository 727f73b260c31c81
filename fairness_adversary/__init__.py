"""Stress-test fairness audits against stealthily biased samples, and detect such samples.

The public names are those in `__init__.pyi`. They load on first use, so that importing the
package, and the command's help, stay instant.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
