# GROMACS 2025.2, built for SYCL, on the 6,000 atoms of the grappa data set.
#
# Expects bin/gmx in each build, or in `--with programs=DIR`.
name: gromacs
include: common/sycl.yaml
parser: gromacs
inputs:
  grappa: the unpacked grappa-1.5k-6.1M_rc0.9, with pme.mdp, rf.mdp and 0006/
presets: {Gromacs: {}}

benchmarks:
  - name: gromacs-0006-${method.name}-${mode.name}
    group: gromacs-0006-${method.name}
    tags: [SYCL, application, simulation]
    keep: time
    matrix:
      method: [{name: pme, flags: -pme gpu -pmefft gpu -notunepme}, {name: rf, flags: ""}]
      mode: [{name: graphs, env: GMX_CUDA_GRAPH=1}, {name: eager, env: ""}]
    env: {SYCL_CACHE_PERSISTENT: 1, GMX_MAXBACKUP: -1}
    setup: >-
      "${programs}/bin/gmx" grompp -f "${grappa}/${method.name}.mdp" -c "${grappa}/0006/conf.gro"
      -p "${grappa}/0006/topol.top" -o "${build}/${method.name}.tpr"
    # A run whose energy drifts by more than 0.01 kJ/mol/ps an atom is wrong,
    # however fast.
    command: |
      ${mode.env} "${programs}/bin/gmx" mdrun -s ${method.name}.tpr -nb gpu -update gpu \
        -bonded gpu -ntmpi 1 -ntomp 1 -nobackup -noconfout -nstlist 100 -pin on -resethway \
        ${method.flags} || exit
      awk '/Conserved energy drift:/ { drift = $4 }
        END { if (drift ~ /^-?[0-9]/ && drift * drift <= 0.0001) exit
              print "md.log: the energy drift must be within 0.01, but is \"" drift "\""; exit 1 }' md.log
