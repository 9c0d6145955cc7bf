// Chrome starts here. Firefox loads the same files from the manifest's `scripts`, into a hidden page.
importScripts('tf.es2017.min.js', 'tfjs-warmup.min.js', 'background.js');
