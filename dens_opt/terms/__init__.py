"""What users say: functionals, curves and constraints. Terms are immutable and know no grid."""
