"""Table 2: the size of the paper's nine logs, counted after our merging and dropping.

python -m launch.unier.table2
"""

from experiments import data
from jaxtutor import flags

LOGS = "assist2009,assist2012,assist2017,algebra2005,bridge2006,nips34,junyi2015,ednet,xes3g5m"

if __name__ == "__main__":
    data.define_flags()
    flags.FLAGS.set_default("dataset", LOGS)
    flags.run(data.main)
