name: gdlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - anywidget>=0.9.13
  - chardet>=7.4
  - jinja2>=3.1
  - jupyterlab>=4.5
  - matplotlib-base>=3.10.7
  - mistune>=3
  - nbformat>=5.10
  - numpy>=2.3
  - pandas>=3
  - pillow>=10.3
  - pyyaml>=6
  - scikit-learn>=1.6
  - scipy>=1.13
  - seaborn>=0.13
  - tqdm>=4.66
  - nbval>=0.11
  - openpyxl>=3.1
  - pytest>=8
  - pytest-xdist
  - pip
  - pip:
      - python-calamine>=0.12  # conda-forge's 0.6 crashes Python on a sheet with one far cell
      - -e .
