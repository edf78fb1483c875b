"""The other methods behind `sortal compare`: short adapters over scikit-learn, gensim, fastText and cleanlab.

Each module imports its library when it is itself imported, so import only the one that you need.
"""
