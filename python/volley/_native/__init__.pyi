from . import functions as functions
from . import model as model
from . import runtime as runtime
from . import values as values
